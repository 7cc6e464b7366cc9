from farhand.cli.main import main

main()
