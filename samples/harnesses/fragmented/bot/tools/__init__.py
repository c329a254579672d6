from bot.tools import edit_file, read_file, run_command, write_file

__all__ = ["edit_file", "read_file", "run_command", "write_file"]
