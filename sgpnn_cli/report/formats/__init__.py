"""A document as text. Each format's module has `render(document)`, and `fragment(document, name, table)`."""
