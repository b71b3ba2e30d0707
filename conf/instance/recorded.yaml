# Logs of coba's and MABWiser's learners, which ship with ilb. Trial i uses log i.
_target_: ilb.io.shipped.load
task: inverse
name: coba_linucb # or coba_lints, mabwiser_ucb, coba_linucb_offers, mabwiser_lints_offers
