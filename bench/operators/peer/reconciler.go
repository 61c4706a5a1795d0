package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

type reconciler struct {
	client.Client
	recorder events.EventRecorder
	tally    *tally
}

type child struct {
	key    string
	suffix string
	object client.Object
	mutate func()
}

func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	cluster := &MysqlCluster{}
	if err := r.Get(ctx, request.NamespacedName, cluster); err != nil || cluster.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}

	var (
		config                     corev1.ConfigMap
		secret                     corev1.Secret
		headless, primary, replica corev1.Service
		set                        appsv1.StatefulSet
		budget                     policyv1.PodDisruptionBudget
	)
	for _, child := range []child{
		{"Config", "-config", &config, func() { mutateConfig(&config, cluster) }},
		{"Secret", "-secret", &secret, func() { mutateSecret(&secret) }},
		{"Headless", "-headless", &headless, func() { mutateService(&headless, cluster, "") }},
		{"Primary", "-primary", &primary, func() { mutateService(&primary, cluster, "primary") }},
		{"Replica", "-replica", &replica, func() { mutateService(&replica, cluster, "replica") }},
		{"Servers", "", &set, func() { mutateStatefulSet(&set, cluster, checksum(&config, &secret)) }},
		{"Budget", "", &budget, func() { mutateBudget(&budget, cluster) }},
	} {
		if err := r.sync(ctx, cluster, child); err != nil {
			return ctrl.Result{}, fmt.Errorf("syncing %s: %w", child.key, err)
		}
	}
	r.tally.passed(cluster.Name)
	return ctrl.Result{}, r.report(ctx, cluster, &set)
}

func (r *reconciler) sync(ctx context.Context, cluster *MysqlCluster, child child) error {
	object := child.object
	object.SetNamespace(cluster.Namespace)
	object.SetName(cluster.Name + child.suffix)
	result, err := controllerutil.CreateOrPatch(ctx, r.Client, object, func() error {
		object.SetLabels(labels.Merge(object.GetLabels(), labelsOf(cluster)))
		child.mutate()
		return controllerutil.SetControllerReference(cluster, object, r.Scheme())
	})
	if err != nil || result == controllerutil.OperationResultNone {
		return err
	}
	ctrl.LoggerFrom(ctx).Info("Synced", "child", child.key, "object", object.GetName(), "operation", result)
	r.recorder.Eventf(cluster, nil, corev1.EventTypeNormal, child.key+"Synced", "Sync", "%s %s", result, object.GetName())
	return nil
}

func (r *reconciler) report(ctx context.Context, cluster *MysqlCluster, set *appsv1.StatefulSet) error {
	before := cluster.DeepCopy()
	cluster.Status.ObservedGeneration = cluster.Generation
	cluster.Status.ReadyReplicas = new(set.Status.ReadyReplicas)
	meta.SetStatusCondition(&cluster.Status.Conditions, metav1.Condition{
		Type:               "Ready",
		Status:             metav1.ConditionTrue,
		Reason:             "Synced",
		Message:            "Every child is in place",
		ObservedGeneration: cluster.Generation,
	})
	if equality.Semantic.DeepEqual(before.Status, cluster.Status) {
		return nil
	}
	return r.Status().Patch(ctx, cluster, client.MergeFrom(before))
}
