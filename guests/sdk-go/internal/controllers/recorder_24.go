//go:build wasip1 && controller_runtime_24

package controllers

import "k8s.io/client-go/tools/events"

type eventsRecorder = events.EventRecorder
