from skyglean.cli import main

main()
