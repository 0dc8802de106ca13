"""The certificate: its writer, and a checker that shares no code with the rest."""
