from pleach.cli.main import main

main()
