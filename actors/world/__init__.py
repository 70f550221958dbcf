"""How tasks touch the outside: processes, files, images and HTTP. It knows no actor."""
