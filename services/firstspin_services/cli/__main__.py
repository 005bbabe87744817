from firstspin_services.cli.main import main

main()
