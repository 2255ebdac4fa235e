"""Objects and refs together, the cache, and stored files: trees and attachments."""
