"""What a project's runs leave behind: the event log, blobs and transcripts."""
