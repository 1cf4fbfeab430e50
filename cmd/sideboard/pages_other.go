//go:build !linux

package main

func dropCodePages() {}
