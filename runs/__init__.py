"""What was measured: profiles, uploads, attempts and the journal."""
