//! The cache, subscriptions, the queue, the pass and swapping.
