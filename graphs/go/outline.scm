; The captures that every language shares are described in archscan/extract/outline.py.

(comment) @comment
[(function_declaration) (method_declaration) (method_elem) (func_literal)] @function
(type_spec) @class
(import_spec) @import

; The front end keeps the conversions that are calls, and the `if`s that test an error.
(call_expression) @invocation
(type_conversion_expression) @invocation
(composite_literal type: [(type_identifier) (qualified_type) (generic_type)] @call)
(if_statement) @if

[(package_clause) (short_var_declaration) (assignment_statement) (var_spec) (const_spec) (range_clause)
 (receive_statement) (type_switch_statement) (type_alias) (field_declaration) (return_statement)] @binding

; Either may name a member of an imported package.
(selector_expression operand: (identifier)) @qualified
(qualified_type) @qualified

(argument_list [(identifier) (selector_expression)] @reference)
(literal_element [(identifier) (selector_expression)] @reference)

; Complexity, as gocyclo counts it. The front end adds the `if`s.
[(for_statement) (expression_case) (type_case) (communication_case) "&&" "||"] @branch
