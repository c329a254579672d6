; Shared by JavaScript, TypeScript and ArkTS. The captures are described in archscan/extract/outline.py.

[(comment) (hash_bang_line)] @comment
[(function_declaration) (generator_function_declaration) (function_expression) (generator_function) (arrow_function)
 (method_definition)] @function
[(class_declaration) (class)] @class
(catch_clause) @handler @branch

; The front end picks out loads of modules, handlers and CommonJS exports: patterns with children are slow to compile.
(call_expression) @call
(assignment_expression) @assignment
(import_statement) @import
(export_statement) @export

[(if_statement) (ternary_expression) (for_statement) (for_in_statement) (while_statement) (do_statement)
 (switch_case) "&&" "||" "??" "&&=" "||=" "??="] @branch
