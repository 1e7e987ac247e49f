package main

import "github.com/go-gl/glfw/v3.3/glfw"

// checkOpenGL makes a hidden window as Fyne will. If that fails for Fyne, it
// ends the process with no advice. Fyne must have set GLFW up already.
func checkOpenGL() error {
	defer glfw.DefaultWindowHints()
	glfw.WindowHint(glfw.Visible, glfw.False)
	glfw.WindowHint(glfw.ContextVersionMajor, 2)
	glfw.WindowHint(glfw.ContextVersionMinor, 1)
	probe, err := glfw.CreateWindow(1, 1, "", nil, nil)
	if err == nil {
		probe.Destroy()
	}
	return err
}
