; Shared by JavaScript, TypeScript and ArkTS. The captures are described in archscan/extract/outline.py.

[(comment) (hash_bang_line)] @comment
[(function_declaration) (generator_function_declaration) (function_expression) (generator_function) (arrow_function)
 (method_definition)] @function
[(class_declaration) (class)] @class
(catch_clause) @handler @branch

; The front end takes callees and references from these: patterns with children are slow to compile.
[(call_expression) (new_expression)] @invocation
[(pair) (array)] @holder
(shorthand_property_identifier) @reference

(import_statement) @import
(export_statement) @export
(variable_declarator) @binding
(assignment_expression) @assignment
(return_statement) @return
(for_in_statement) @binding @branch

[(if_statement) (ternary_expression) (for_statement) (while_statement) (do_statement) (switch_case)
 "&&" "||" "??" "&&=" "||=" "??="] @branch
