"""How much is read, set well above what people bring. docs/data.md lists the same numbers."""

FILE_BYTES = 500_000_000
UNPACKED_BYTES = 1_000_000_000
ROWS = 1_000_000
LINE_CHARS = 20_000_000
QUESTION_CHARS = 1_000_000
NESTING = 50
