"""Sample sheets, text spectra and tables of intensities, as people and programs save them.

A file passes through three stages. Start at `recognition.open_table`.

1. Bytes to cells: `text` or `workbook` gives `rows`, which make a `table.Table`.
2. Cells to a layout, which says what the rows and columns mean. Each of the `dialects` knows one program's
   export. For any other table `plain` decides, with `plain_sheets` and `sample_columns`.
3. A layout to its content: `sheet` and `repository_sheets`; `spectrum`; or `intensities`, with `matrix` for
   the numbers and `feature_rows` for the rest. `quick_spectra` is a shortcut for the plainest spectra.

`names`, `feature_names` and `numbers` say what a column's name, a feature's name and a cell stand for.
"""
