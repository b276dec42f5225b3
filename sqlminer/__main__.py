from sqlminer.cli.main import main

main()
