"""tf.data: from a dataset's shards to each host's rows of a batch."""
