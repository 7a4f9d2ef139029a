// Command empty does nothing. No Go program starts faster.
package main

func main() {}
