; The captures that every language shares are described in archscan/extract/outline.py.
; Most macros reach this query as calls: see archscan/extract/rust/masking.py.

[(line_comment) (block_comment)] @comment
[(function_item) (function_signature_item) (closure_expression)] @function
[(struct_item) (enum_item) (union_item) (trait_item)] @class
(impl_item) @impl
[(attribute_item) (inner_attribute_item)] @attribute

(mod_item) @module
[(use_declaration) (extern_crate_declaration)] @import
[(scoped_identifier) (scoped_type_identifier)] @path

(macro_invocation) @macro
(let_declaration) @let
(match_expression) @match
(if_expression) @if
(try_expression) @handler

; The front end adds `if`, `?`, `let ... else`, and each arm of a match but one.
[(for_expression) (while_expression) (loop_expression) "&&" "||"] @branch
