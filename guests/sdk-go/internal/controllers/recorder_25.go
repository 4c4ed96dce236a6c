//go:build wasip1 && !controller_runtime_24

package controllers

import "sigs.k8s.io/controller-runtime/pkg/recorder"

type eventsRecorder = recorder.EventRecorder
