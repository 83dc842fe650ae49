"""Sizes past which an input is refused at once. docs/formats.md lists them for users."""

MAX_ARRAY_BYTES = 1 << 30  # one decompressed array of one scan
MAX_SCAN_TEXT_BYTES = 1 << 30  # the XML of one scan
MAX_XML_ELEMENTS = 1_000_000  # before the first scan, or within one
MAX_MZ = 10_000_000
MAX_NETCDF_BYTES = 16 << 30  # a gzipped netCDF file, unpacked
MAX_RUN_BINS = 20_000_000
MAX_RUN_ROWS = 2_000_000
MAX_SPECTRUM_BINS = 2_000_000
MAX_PATCH_SIZE = 2048
MAX_TENSOR_CELLS = 1 << 28
MAX_ZIPPED_MODEL_BYTES = 8 << 30  # unpacked
MAX_TABLE_BYTES = 16 << 30  # a table's text, after decompression
