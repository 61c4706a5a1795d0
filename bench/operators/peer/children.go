package main

// CreateOrPatch sends whatever differs from the cached object. So these functions set single fields, or spell out
// the server's defaults, and a pass over a settled owner sends nothing.

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

const (
	operatorName   = "mysql-operator"
	managedByLabel = "app.kubernetes.io/managed-by"
	passwordKey    = "ROOT_PASSWORD"
	passwordLength = 24
)

const configFormat = `[mysqld]
max_connections = %d
gtid_mode = ON
enforce_gtid_consistency = ON
log_bin = /var/lib/mysql/binlog
binlog_expire_logs_seconds = 604800
innodb_buffer_pool_size = 512M
innodb_flush_method = O_DIRECT
character_set_server = utf8mb4
skip_name_resolve = ON
`

func labelsOf(cluster *MysqlCluster) labels.Set {
	return labels.Set{
		"app.kubernetes.io/name":     "mysql",
		"app.kubernetes.io/instance": cluster.Name,
		managedByLabel:               operatorName,
	}
}

func checksum(config *corev1.ConfigMap, secret *corev1.Secret) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, config.Data, secret.Data)))
}

func mutateConfig(config *corev1.ConfigMap, cluster *MysqlCluster) {
	config.Data = map[string]string{"my.cnf": fmt.Sprintf(configFormat, cluster.Spec.MaxConnections)}
}

func mutateSecret(secret *corev1.Secret) {
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	if len(secret.Data[passwordKey]) == 0 {
		secret.Data[passwordKey] = []byte(rand.Text()[:passwordLength])
	}
}

// A Service without a role is the headless one.
func mutateService(service *corev1.Service, cluster *MysqlCluster, role string) {
	service.Spec.Selector = labelsOf(cluster)
	if role == "" {
		service.Spec.ClusterIP = corev1.ClusterIPNone
	} else {
		service.Spec.Selector["role"] = role
	}
	service.Spec.Ports = []corev1.ServicePort{
		{Name: "mysql", Port: 3306, TargetPort: intstr.FromString("mysql"), Protocol: corev1.ProtocolTCP},
		{Name: "metrics", Port: 9104, TargetPort: intstr.FromString("metrics"), Protocol: corev1.ProtocolTCP},
	}
}

func mutateBudget(budget *policyv1.PodDisruptionBudget, cluster *MysqlCluster) {
	budget.Spec.MaxUnavailable = new(intstr.FromInt32(1))
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: labelsOf(cluster)}
}

func mutateStatefulSet(set *appsv1.StatefulSet, cluster *MysqlCluster, checksum string) {
	if set.CreationTimestamp.IsZero() {
		set.Spec.ServiceName = cluster.Name + "-headless"
		set.Spec.Selector = &metav1.LabelSelector{MatchLabels: labelsOf(cluster)}
		set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{{
			ObjectMeta: metav1.ObjectMeta{Name: "data"},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				Resources: corev1.VolumeResourceRequirements{
					Requests: corev1.ResourceList{corev1.ResourceStorage: cluster.Spec.Storage},
				},
			},
		}}
	}
	set.Spec.Replicas = new(cluster.Spec.Replicas)
	template := &set.Spec.Template
	template.Labels = labels.Merge(template.Labels, labelsOf(cluster))
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "checksum", checksum)
	mutatePod(&template.Spec, cluster)
}

func mutatePod(pod *corev1.PodSpec, cluster *MysqlCluster) {
	pod.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(999)), FSGroup: new(int64(999))}
	pod.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{
			Weight: 100,
			PodAffinityTerm: corev1.PodAffinityTerm{
				TopologyKey:   corev1.LabelHostname,
				LabelSelector: &metav1.LabelSelector{MatchLabels: labelsOf(cluster)},
			},
		}},
	}}
	pod.Volumes = []corev1.Volume{
		{Name: "config", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: cluster.Name + "-config"},
			DefaultMode:          new(corev1.ConfigMapVolumeSourceDefaultMode),
		}}},
		{Name: "run", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
	}

	prepare := container(&pod.InitContainers, "prepare", cluster.Spec.Image, cluster)
	prepare.Args = []string{"prepare", "--data-dir=/var/lib/mysql"}
	prepare.Resources = resources("10m", "32Mi")

	mysql := container(&pod.Containers, "mysql", cluster.Spec.Image, cluster)
	mysql.Ports = []corev1.ContainerPort{{Name: "mysql", ContainerPort: 3306, Protocol: corev1.ProtocolTCP}}
	mysql.Resources = resources("500m", "1Gi")
	ping := corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"mysqladmin", "ping"}}}
	mysql.LivenessProbe = probe(ping, 60)
	mysql.ReadinessProbe = probe(ping, 5)

	exporter := container(&pod.Containers, "exporter", "prom/mysqld-exporter:v0.16.0", cluster)
	exporter.Args = []string{"--web.listen-address=:9104", "--collect.heartbeat"}
	exporter.Ports = []corev1.ContainerPort{{Name: "metrics", ContainerPort: 9104, Protocol: corev1.ProtocolTCP}}
	exporter.Resources = resources("10m", "32Mi")
	exporter.LivenessProbe = probe(corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
		Path: "/metrics", Port: intstr.FromString("metrics"), Scheme: corev1.URISchemeHTTP,
	}}, 30)
}

// container finds or adds the named container, and sets the fields that all of them share.
func container(list *[]corev1.Container, name, image string, cluster *MysqlCluster) *corev1.Container {
	index := slices.IndexFunc(*list, func(c corev1.Container) bool { return c.Name == name })
	if index < 0 {
		index = len(*list)
		*list = append(*list, corev1.Container{Name: name})
	}
	found := &(*list)[index]
	found.Image = image
	found.Env = []corev1.EnvVar{
		{Name: "CLUSTER_NAME", Value: cluster.Name},
		{Name: "POD_NAME", ValueFrom: &corev1.EnvVarSource{
			FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.name"},
		}},
		{Name: "MYSQL_ROOT_PASSWORD", ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: cluster.Name + "-secret"},
			Key:                  passwordKey,
		}}},
	}
	found.VolumeMounts = []corev1.VolumeMount{
		{Name: "data", MountPath: "/var/lib/mysql"},
		{Name: "config", MountPath: "/etc/mysql/conf.d"},
		{Name: "run", MountPath: "/var/run/mysqld"},
	}
	return found
}

func resources(cpu, memory string) corev1.ResourceRequirements {
	bytes := resource.MustParse(memory)
	return corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: bytes},
		Limits:   corev1.ResourceList{corev1.ResourceMemory: bytes},
	}
}

func probe(handler corev1.ProbeHandler, delay int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler:        handler,
		InitialDelaySeconds: delay,
		TimeoutSeconds:      5,
		PeriodSeconds:       10,
		SuccessThreshold:    1,
		FailureThreshold:    3,
	}
}
