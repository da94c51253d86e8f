from veclearn.cli import main

main()
