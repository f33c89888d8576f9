from toedac.cli.main import main

main()
