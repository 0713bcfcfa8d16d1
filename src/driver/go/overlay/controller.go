package controller

import _ "unsafe" // for go:linkname

// An import would have controller-runtime compiled again for each version of settle.
//
//go:linkname settleBegin kube-settle/settle/internal/lockstep.BeginReconcile
var settleBegin func(controller string, request interface{}) func(*error)
