"""A merge of many profiles, as a tree of pgokit runs on Apache Spark."""
