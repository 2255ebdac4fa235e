from evalstore_cli.main import main

main()
