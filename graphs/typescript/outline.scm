; What TypeScript adds to javascript/outline.scm.

[(abstract_method_signature) (method_signature)] @function
[(abstract_class_declaration) (interface_declaration) (enum_declaration) (type_alias_declaration)] @class
[(internal_module) (import_alias)] @import
