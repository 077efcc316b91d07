from dev.generate.files import main

main()
