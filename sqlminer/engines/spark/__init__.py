"""Spark, through a SparkSession or Spark Connect."""
