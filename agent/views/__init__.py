"""Projections of a conversation: messages, timeline, exports."""
