"""One module per command. Each imports its heavy libraries when it runs, to keep --help quick."""
