# `make retrain`: train every agent anew, and run the short study on those.
extends: default
training: training
