; The captures that every language shares are described in archscan/extract/outline.py.

(comment) @comment
(function_definition) @function
(class_definition) @class
(except_clause) @handler

[(import_statement) (import_from_statement)] @import

; Complexity, as radon counts it. The front end adds else clauses and match cases.
[(if_statement) (elif_clause) (conditional_expression) (boolean_operator) (for_statement) (while_statement)
 (for_in_clause) (assert_statement)] @branch
(assert_statement) @uncounted
(if_clause) @filter
(else_clause) @else
(match_statement) @match

; The grammar accepts Python 2 and any indentation, so these are checked apart.
(block) @block
[(try_statement) (decorated_definition)] @compound
(elif_clause) @elif
[(print_statement) (exec_statement) "<>"] @suspect
