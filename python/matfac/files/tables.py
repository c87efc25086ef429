"""Writing tables of results, and reading features, texts and lists of ids."""

from matfac.files.table_reading import read_id_list, read_table, read_text_column
from matfac.files.table_writing import check_table_path, write_table

__all__ = ["check_table_path", "read_id_list", "read_table", "read_text_column", "write_table"]
