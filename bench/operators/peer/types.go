package main

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var groupVersion = schema.GroupVersion{Group: "bench.kube-syncer.dev", Version: "v1"}

type MysqlClusterSpec struct {
	Replicas       int32             `json:"replicas"`
	Image          string            `json:"image"`
	MaxConnections int32             `json:"maxConnections"`
	Storage        resource.Quantity `json:"storage"`
}

type MysqlClusterStatus struct {
	ObservedGeneration int64              `json:"observedGeneration,omitempty"`
	ReadyReplicas      *int32             `json:"readyReplicas,omitempty"`
	Conditions         []metav1.Condition `json:"conditions,omitempty"`
}

type MysqlCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              MysqlClusterSpec   `json:"spec"`
	Status            MysqlClusterStatus `json:"status,omitempty"`
}

type MysqlClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MysqlCluster `json:"items"`
}

func (in *MysqlCluster) DeepCopy() *MysqlCluster {
	out := *in
	in.ObjectMeta.DeepCopyInto(&out.ObjectMeta)
	out.Spec.Storage = in.Spec.Storage.DeepCopy()
	out.Status.Conditions = slices.Clone(in.Status.Conditions)
	if in.Status.ReadyReplicas != nil {
		out.Status.ReadyReplicas = new(*in.Status.ReadyReplicas)
	}
	return &out
}

func (in *MysqlCluster) DeepCopyObject() runtime.Object { return in.DeepCopy() }

func (in *MysqlClusterList) DeepCopyObject() runtime.Object {
	out := *in
	in.ListMeta.DeepCopyInto(&out.ListMeta)
	out.Items = make([]MysqlCluster, len(in.Items))
	for i := range in.Items {
		out.Items[i] = *in.Items[i].DeepCopy()
	}
	return &out
}
