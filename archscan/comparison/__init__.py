"""What differs between two scans."""
