; What TypeScript adds to javascript/outline.scm.

[(abstract_method_signature) (method_signature)] @function
[(abstract_class_declaration) (interface_declaration) (enum_declaration)] @class
(type_alias_declaration) @class @binding
[(public_field_definition) (property_signature) (enum_body)] @binding
[(internal_module) (import_alias)] @import
