; TypeScript's grammar has another name for this node.
(field_definition) @binding
