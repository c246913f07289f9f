from rayagents.cli import main

main()
