from seta_dash.cli import main

main()
