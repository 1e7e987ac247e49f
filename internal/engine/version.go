package engine

// Version is Hookdrill's version. FyneApp.toml repeats it, and a test holds the two together.
const Version = "0.1.0"
