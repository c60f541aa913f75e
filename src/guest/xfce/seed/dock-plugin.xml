    <property name="plugin-@ID@" type="string" value="launcher">
      <property name="items" type="array">
        <value type="string" value="hermes.desktop"/>
      </property>
    </property>
