import { ConfigMap, merge } from 'kube-syncer';
import { MysqlCluster } from '../../schemas/mysql-cluster.js';
import { myCnf } from './my-cnf.js';
import { baseName, fullLabels } from './names.js';
import { sizedSettings } from './sizes.js';

export const configMap = MysqlCluster.owns(ConfigMap, {
  name: ({ owner }) => baseName(owner),
  mutate(map, { owner }) {
    const { podSpec, volumeSpec, mysqlConf } = owner.spec;
    const memory = podSpec?.resources?.requests?.memory ?? podSpec?.resources?.limits?.memory ?? 0;
    const storage = volumeSpec?.persistentVolumeClaim?.resources?.requests?.storage;

    merge(map.metadata, { labels: { ...fullLabels(owner), generated: 'true' } });
    map.data = { 'my.cnf': myCnf(sizedSettings(memory, storage), mysqlConf) };
  },
});
