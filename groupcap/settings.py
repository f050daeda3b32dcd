SECRET_KEY = "replaced shortly"
