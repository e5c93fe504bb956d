"""What translated programs call: the behaviour of JavaScript and the library of WebPPL."""
