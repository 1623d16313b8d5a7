"""The comparison of five algorithms by Benet et al. (2023), without its leaks."""

# The headings of its tables are here, so that their readers need load no algorithm.
f1_heading = "f1:{}".format
held_out_f1_heading = "test_f1:{}".format
sd_heading = "sd:{}".format
