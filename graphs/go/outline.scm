; The captures that every language shares are described in archscan/extract/outline.py.

(comment) @comment
[(function_declaration) (method_declaration) (method_elem) (func_literal)] @function
(type_spec) @class
(import_spec) @import

; The front end takes those that test an error as handlers.
(if_statement) @if

; A local name may hide a package's.
[(short_var_declaration) (var_spec) (const_spec) (range_clause) (receive_statement) (type_switch_statement)] @declaration

; Either may name a member of an imported package.
(selector_expression operand: (identifier)) @qualified
(qualified_type) @qualified

; Complexity, as gocyclo counts it. The front end adds the `if`s.
[(for_statement) (expression_case) (type_case) (communication_case) "&&" "||"] @branch
